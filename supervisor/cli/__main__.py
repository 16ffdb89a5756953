from rsup.supervisor.cli.main import main

main()
