"""The controllers, each a plug-in like a user's, and what loads, teaches and saves them."""
