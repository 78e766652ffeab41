"""How parallel file systems spread a file over their servers. Each has a file here."""
