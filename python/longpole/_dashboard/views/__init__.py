"""One function for each kind of page. None may take longer because the store holds more runs."""
