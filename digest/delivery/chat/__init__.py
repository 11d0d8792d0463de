"""Delivery to group chats and webhooks: one file for each service, and the code that they share."""
