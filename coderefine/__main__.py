from coderefine.cli.main import main

raise SystemExit(main())
