"""Editors' rules that block, pin, boost or tag items."""
