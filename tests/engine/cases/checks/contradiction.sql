-- case: both at once
SELECT title FROM books WHERE genre = 'crime' AND genre = 'thriller'
-- expect: doubt
-- case: either
SELECT title FROM books WHERE genre = 'crime' OR genre = 'thriller'
-- expect: none
