-- case: the inner column
SELECT title FROM books WHERE author_id IN (SELECT writer FROM authors)
-- expect:
SELECT title FROM books WHERE author_id IN (SELECT authors.id FROM authors)
-- case: no key pairs them
SELECT title FROM books WHERE pages IN (SELECT writer FROM authors)
-- expect: same
