from longpole._cli.main import main

main()
