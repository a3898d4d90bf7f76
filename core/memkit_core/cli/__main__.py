from memkit_core.cli import main

raise SystemExit(main())
