"""The rules of a page's life: who owns it, when it is checked, and how its state may change."""
