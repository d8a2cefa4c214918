"""Where the time and money of many traces go. Traces stream through, and only small summaries are kept."""
