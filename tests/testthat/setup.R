# A progress bar is a message, so on a slow machine it would break every test of silence.
withr::local_options(cli.progress_show_after = Inf, .local_envir = teardown_env())
