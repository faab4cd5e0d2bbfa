-- case: a slip
SELECT titel FROM books
-- expect:
SELECT title FROM books
-- case: a word too few
SELECT weight FROM books
-- expect:
SELECT weight_grams FROM books
-- case: a word too many
SELECT max_pages FROM books
-- expect: same
-- case: the missing word changes the meaning
SELECT loans FROM members
-- expect: same
