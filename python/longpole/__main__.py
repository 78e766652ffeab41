"""The entry point. It imports nothing before it is ready for Ctrl-C."""


def main() -> None:
    try:
        from longpole._cli.interrupts import ending_on_interrupt

        with ending_on_interrupt():
            from longpole._cli.main import main

            main()
    except KeyboardInterrupt:
        raise SystemExit("error: interrupted.") from None


if __name__ == "__main__":
    main()
