import pytest
from longpole import InputError
from longpole._base.units import format_value, parse_size, parse_time


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("4k", 4096),
        ("4KiB", 4096),
        ("4kB", 4000),
        ("1.5 MiB", 1572864),
        ("512MB", 512_000_000),
        (7, 7),
        ("7B", 7),
    ],
)
def test_sizes_are_binary_unless_they_end_in_a_plain_b(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    ("text", "seconds"), [("30s", 30), ("5m", 300), ("250 ms", 0.25), ("2", 2), (1e-5, 1e-5)]
)
def test_times_are_seconds_unless_they_say_otherwise(text, seconds):
    assert parse_time(text) == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["", "-1", "1,5", "nan", "3 furlongs", "1e999"])
@pytest.mark.parametrize("parse", [parse_size, parse_time])
def test_nonsense_is_refused(parse, text):
    with pytest.raises(InputError, match="is not a"):
        parse(text)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [(0.00123, "s", "1.23 ms"), (999.9, "us", "1.00 ms"), (45e3, "ns", "45.0 µs"), (12345.6, None, "12,346")],
)
def test_values_are_shown_in_a_readable_unit(value, unit, text):
    assert format_value(value, unit) == text
