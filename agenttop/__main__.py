from agenttop.cli.main import main

main()
