from farm.cli.app import main

main()
