"""Files in and out: importing and exporting."""
