from cognival.shell.main import main

main()
