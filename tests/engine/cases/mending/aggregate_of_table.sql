-- case: against a row's own value
SELECT title FROM books WHERE pages > avg(pages)
-- expect:
SELECT title FROM books WHERE pages > (SELECT avg(pages) FROM books)
-- case: beside another condition
SELECT title FROM books WHERE pages > avg(pages) AND genre = 'crime'
-- expect: same
