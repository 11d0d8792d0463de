"""Reads newsletters: splits issues into their headlines and links, and stores those of references and mailboxes."""
