from sayso._cli import main

main()
