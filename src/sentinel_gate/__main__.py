from sentinel_gate._command import main

main()
