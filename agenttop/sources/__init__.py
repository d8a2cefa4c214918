"""Where spans come from and go to: files, Jaeger, Tempo, the OTLP receiver, the recorder."""
