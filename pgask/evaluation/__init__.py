"""`pgask eval`: an ordinary client that scores the proxy's answers against gold queries."""
