-- case: nothing picks one
-- ask: Which is the longest book?
SELECT title FROM books
-- expect: doubt
-- case: no limit
-- ask: Which book has the most pages?
SELECT title FROM books ORDER BY pages DESC
-- expect: doubt
-- case: an order
-- ask: List books from longest to shortest
SELECT title FROM books ORDER BY pages DESC
-- expect: none
-- case: at least
-- ask: Which books have at least 9 pages?
SELECT title FROM books WHERE pages >= 9
-- expect: none
