"""The libraries that roccv is measured against, and the means of measuring them."""
