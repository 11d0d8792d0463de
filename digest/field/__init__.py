"""The guided flow that sets a publication up for a field of news, from the articles that it has collected."""
