"""What stands above the chart: totals, findings and phases."""
