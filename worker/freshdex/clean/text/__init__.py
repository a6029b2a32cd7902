"""The formats that are text, HTML aside."""
