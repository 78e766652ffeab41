"""Who waits for whom, and for how long, in traces whose every time is known."""

import os

import longpole
import pytest
from pytest import approx


def milliseconds(draft, field):
    return [round(getattr(rank, f"{field}_seconds") * 1000, 1) for rank in longpole.show(draft.save()).ranks]


def test_a_receive_waits_until_the_send_and_computes_afterwards(draft):
    sender, receiver = draft.ranks(2)
    sender.until(30).send(receiver, 31)
    receiver.until(10).receive(sender, 32)
    assert milliseconds(draft, "waiting") == [0, 20]
    assert milliseconds(draft, "compute") == [31, 12]
    assert milliseconds(draft, "awaited") == [20, 0]


def test_receives_match_in_the_order_of_their_posts(draft):
    sender, receiver = draft.ranks(2)
    sender.until(10).send(receiver).until(50).send(receiver)
    first, second = receiver.post(), receiver.post()
    receiver.receive(sender, 50, posted=second).until(60).receive(sender, 61, posted=first)
    assert milliseconds(draft, "waiting") == [0, 50]


def test_any_request_of_a_waitall_can_be_the_one_that_held_it_up(draft):
    early, late, receiver = draft.ranks(3)
    early.until(10).send(receiver)
    late.until(40).send(receiver)
    receiver.receive(early, 41).receive(late)
    assert milliseconds(draft, "waiting") == [0, 0, 40]


@pytest.mark.parametrize(("end", "waiting"), [(41, 40), (1, 0)])
def test_a_send_waits_only_if_it_outlasted_a_late_receiver(draft, end, waiting):
    sender, receiver = draft.ranks(2)
    sender.send(receiver, end)
    receiver.until(40).receive(sender, 41)
    assert milliseconds(draft, "waiting") == [waiting, 0]


def test_slow_sends_that_cross_are_not_taken_for_a_deadlock(draft):
    one, other = draft.ranks(2, hosts=2)
    draft.uncertainty = 1
    one.send(other, 10).receive(other, 11)
    other.send(one, 10.5).receive(one, 11)
    shown = longpole.show(draft.save())
    assert (shown.dependencies, shown.warnings) == (2, ())


def test_a_message_without_a_sender_is_reported(draft):
    sender, receiver = draft.ranks(2)
    receiver.receive(sender, 10)
    assert [warning.code for warning in longpole.show(draft.save()).warnings] == ["unmatched_messages"]


@pytest.mark.parametrize(
    ("flow", "ends", "waiting"),
    [
        ("All", [31, 31, 31], [10, 20, 0]),
        ("FromRoot", [21, 21, 31], [0, 10, 0]),
        ("FromRoot", [31, 21, 31], [10, 10, 0]),
        ("ToRoot", [31, 11, 31], [10, 0, 0]),
        ("Observed", [31, 21, 31], [10, 10, 0]),
        ("Prefix", [21, 21, 31], [0, 10, 0]),
    ],
)
def test_the_members_of_a_collective_wait_as_its_flow_and_the_clocks_say(draft, flow, ends, waiting):
    for rank, start, end in zip(draft.ranks(3), [20, 10, 30], ends, strict=True):
        rank.until(start).meet(0, end, flow)
    assert milliseconds(draft, "waiting") == waiting


def test_a_non_blocking_collective_overlaps_computation(draft):
    for rank, start in zip(draft.ranks(2), [0, 30], strict=True):
        rank.until(start).meet(0, phase="Start").until(start + 20).meet(0, max(30, start + 20), phase="End")
    assert milliseconds(draft, "waiting") == [10, 0]


def test_a_barrier_is_one_dependency_however_many_meet(draft, waits):
    for rank in draft.ranks(300):
        rank.until(rank.id).meet(0, 300)
    shown = longpole.show(draft.save())
    assert (shown.dependencies, shown.waited_for) == (1, "rank299")
    assert waits(draft.folder)["rank7"] == [("300 tasks", "mpi")]


def test_the_critical_path_follows_whoever_came_last(draft):
    first, idle, last = draft.ranks(3)
    with first.open("/d/a") as file:
        file.write(10, until=40)
    first.send(last).until(45)
    idle.until(60)
    last.until(5).receive(first, 41).until(70)
    path = longpole.show(draft.save()).critical_path
    assert [(leg.node, round(leg.end * 1000)) for leg in path.legs] == [("rank0", 40), ("rank2", 70)]
    assert (path.io_seconds, path.compute_seconds) == approx((0.04, 0.03), abs=1e-5)


@pytest.mark.parametrize(("uncertainty", "count"), [(1, 2), (6, 0)])
def test_files_order_hosts_only_beyond_their_clocks_uncertainty(draft, uncertainty, count):
    writer, reader = draft.ranks(2, hosts=2)
    draft.uncertainty = uncertainty
    with writer.open("/d/a") as file:
        file.write(100)
    with reader.until(10).open("/d/a", os.O_RDONLY, 100) as file:
        file.read(100)
    assert longpole.show(draft.save()).origins["file"] == count


def test_a_read_depends_only_on_the_writers_of_its_bytes(draft, waits):
    *writers, reader = draft.ranks(4)
    for writer in writers:
        with writer.until(writer.id).open("/d/shared") as file:
            file.write(100, 100 * writer.id)
    with reader.until(10).open("/d/shared") as file:
        file.read(100, 150)
    assert sorted(waits(draft.save())["rank3"]) == [("rank1", "file"), ("rank2", "file")]
    assert list(waits(draft.folder)) == ["rank3"]


def test_data_keeps_its_writer_through_a_rename_of_its_directory(draft, waits):
    writer, mover, reader = draft.ranks(3)
    with writer.open("/d/new/a") as file:
        file.write(100)
    mover.until(1).call("/d/new", {"Rename": {"to": draft.file("/d/done")}})
    with reader.until(2).open("/d/done/a", os.O_RDONLY, 100) as file:
        file.read(100)
    assert waits(draft.save())["rank1"] == [("rank0", "file")]
    assert {whom for whom, _ in waits(draft.folder)["rank2"]} == {"rank0", "rank1"}


def test_the_time_before_a_lock_is_granted_is_waiting(draft):
    holder, rival = draft.ranks(2)
    with holder.open("/d/a") as first, rival.open("/d/a") as second:
        first.lock("Exclusive")
        holder.until(30)
        first.lock("Unlock")
        rival.until(10)
        second.lock("Exclusive", 31)
    assert milliseconds(draft, "waiting") == [0, 20]
    assert milliseconds(draft, "io") == [0, 1]


@pytest.mark.parametrize(("asked", "computed"), [(999, 1000), (500, 1500), (1500, 2500)])
def test_a_thread_that_ends_as_soon_as_it_is_asked_to_was_idle(draft, asked, computed):
    (main,) = draft.ranks(1)
    thread = main.spawn(thread=True).until(1000)
    main.until(asked).join(thread, max(asked, 1000))
    assert milliseconds(draft, "compute") == [computed]


@pytest.mark.parametrize("how", ["pipe", "signal"])
def test_a_parent_that_resumes_as_its_child_ends_was_waiting_for_it(draft, how):
    main = draft.main()
    child = main.spawn()
    with child.open("/d/a") as file:
        file.write(10, until=500)
    if how == "pipe":
        main.act({"Blocked": {"on": "Channel"}}, 501)
    main.until(501).join(child, 502)
    assert milliseconds(draft, "waiting") == [500, 0]
    assert not longpole.show(draft.folder).warnings


def test_waiting_with_no_known_cause_is_reported(draft):
    draft.main().act({"Blocked": {"on": "Thread"}}, 500).call("/d/a", {"Stat": {"size": 0}})
    (warning,) = longpole.show(draft.save()).warnings
    assert warning.code == "unexplained_waiting" and "main waited 500 ms" in warning.message


@pytest.mark.parametrize(("looks", "waiting"), [(2, 0), (9, 85)])
def test_a_loop_that_looks_for_a_file_waits_for_its_maker(draft, looks, waiting):
    maker, poller = draft.ranks(2)
    with maker.until(85).open("/d/flag"):
        pass
    for look in range(looks):
        poller.until(10 * look).call("/d/flag", {"Access": {"mode": 0}}, -2)
    poller.until(90).call("/d/flag", {"Access": {"mode": 0}})
    assert milliseconds(draft, "waiting") == [0, waiting]
    assert milliseconds(draft, "awaited") == [waiting, 0]
