# This project's code is fixed and harmless, so the demo also runs on a machine that has no sandbox.
sandbox: off
