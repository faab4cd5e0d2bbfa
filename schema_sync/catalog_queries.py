"""The queries behind a snapshot. They read pg_catalog itself, which shows every relation whatever our privileges."""

_SCOPE = """
    schemas AS (
        SELECT oid, xmin, nspname FROM pg_catalog.pg_namespace
        WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'ask')
    ),
    relations AS (
        SELECT c.oid, s.nspname, c.relname, c.relkind, c.relowner, c.relacl, c.relrowsecurity
        FROM pg_catalog.pg_class c JOIN schemas s ON s.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'v', 'm', 'f', 'p') AND NOT c.relispartition AND NOT EXISTS (
            SELECT FROM pg_catalog.pg_depend d
            WHERE d.classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND d.objid = c.oid AND d.deptype = 'e'
        )
    )
"""

# A catalog row gets a new xmin whenever DDL changes it. Rows of pg_class are hashed by content instead, because
# TRUNCATE and REFRESH rewrite them too.
FINGERPRINT = f"""
    WITH {_SCOPE},
    foreign_keys AS (
        SELECT oid, xmin, conrelid FROM pg_catalog.pg_constraint
        WHERE contype = 'f' AND connamespace IN (SELECT oid FROM schemas)
    ),
    versions (object, part, version) AS (
        SELECT oid, 0::pg_catalog.int8, xmin FROM schemas
        UNION ALL
        SELECT attrelid, attnum, xmin FROM pg_catalog.pg_attribute
        WHERE attnum > 0 AND attrelid IN (SELECT oid FROM relations)
        UNION ALL
        SELECT objoid, objsubid, xmin FROM pg_catalog.pg_description WHERE objoid IN (SELECT oid FROM relations)
        UNION ALL
        SELECT indexrelid, 0, xmin FROM pg_catalog.pg_index
        WHERE indisunique AND indrelid IN (SELECT oid FROM relations)
        UNION ALL
        SELECT oid, 0, xmin FROM foreign_keys
        UNION ALL
        SELECT inhrelid, 0, xmin FROM pg_catalog.pg_inherits WHERE inhrelid IN (SELECT conrelid FROM foreign_keys)
        UNION ALL
        SELECT oid, 0, xmin FROM pg_catalog.pg_type WHERE typrelid = 0 AND typnamespace IN (SELECT oid FROM schemas)
        UNION ALL
        SELECT e.oid, 0, e.xmin FROM pg_catalog.pg_enum e JOIN pg_catalog.pg_type t ON t.oid = e.enumtypid
        WHERE t.typnamespace IN (SELECT oid FROM schemas)
        UNION ALL
        SELECT oid, 0, xmin FROM pg_catalog.pg_proc WHERE pronamespace NOT IN (
            SELECT oid FROM pg_catalog.pg_namespace WHERE nspname ~ '^pg_temp_'
        )
    )
    SELECT pg_catalog.concat(
        (SELECT pg_catalog.sum(pg_catalog.hashtextextended(relations::pg_catalog.text, 0)) FROM relations),
        '/',
        (SELECT pg_catalog.sum(pg_catalog.hash_record_extended(versions, 0)) FROM versions)
    )
"""

RELATIONS = f"""
    WITH {_SCOPE}
    SELECT r.oid, r.nspname, r.relname, r.relkind::pg_catalog.text, coalesce(d.description, '')
    FROM relations r
    LEFT JOIN pg_catalog.pg_description d
        ON d.classoid = 'pg_catalog.pg_class'::pg_catalog.regclass AND d.objoid = r.oid AND d.objsubid = 0
    ORDER BY r.nspname, r.relname
"""

COLUMNS = f"""
    WITH RECURSIVE {_SCOPE},
    domains (oid, base, modifier) AS (
        SELECT oid, typbasetype, typtypmod FROM pg_catalog.pg_type WHERE typtype = 'd'
        UNION ALL
        SELECT d.oid, t.typbasetype, t.typtypmod
        FROM domains d JOIN pg_catalog.pg_type t ON t.oid = d.base AND t.typtype = 'd'
    ),
    labels AS (
        SELECT enumtypid, pg_catalog.array_agg(enumlabel::pg_catalog.text ORDER BY enumsortorder) AS labels
        FROM pg_catalog.pg_enum GROUP BY enumtypid
    )
    SELECT a.attrelid, a.attname, pg_catalog.format_type(t.oid, coalesce(dom.modifier, a.atttypmod)),
        t.typcategory::pg_catalog.text, a.attnotnull, coalesce(d.description, ''), l.labels
    FROM relations r
    JOIN pg_catalog.pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN domains dom ON dom.oid = a.atttypid
    JOIN pg_catalog.pg_type t ON t.oid = coalesce(dom.base, a.atttypid) AND t.typtype <> 'd'
    LEFT JOIN labels l ON l.enumtypid = t.oid
    LEFT JOIN pg_catalog.pg_description d
        ON d.classoid = 'pg_catalog.pg_class'::pg_catalog.regclass AND d.objoid = r.oid AND d.objsubid = a.attnum
    ORDER BY a.attrelid, a.attnum
"""


def _names(relation: str, numbers: str) -> str:
    return f"""ARRAY(
        SELECT a.attname::pg_catalog.text FROM pg_catalog.unnest({numbers}) WITH ORDINALITY AS k (attnum, place)
        JOIN pg_catalog.pg_attribute a ON a.attrelid = {relation} AND a.attnum = k.attnum ORDER BY k.place
    )"""


# A unique index is a key with or without a constraint, unless it is partial or on an expression.
UNIQUE_KEYS = f"""
    SELECT i.indrelid, i.indisprimary, {_names("i.indrelid", "i.indkey[0:i.indnkeyatts - 1]")} AS names
    FROM pg_catalog.pg_index i
    WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
    ORDER BY names
"""

# A key that is declared on a partition counts for its root.
FOREIGN_KEYS = f"""
    SELECT DISTINCT
        coalesce(pg_catalog.pg_partition_root(c.conrelid)::pg_catalog.oid, c.conrelid),
        {_names("c.conrelid", "c.conkey")},
        coalesce(pg_catalog.pg_partition_root(c.confrelid)::pg_catalog.oid, c.confrelid),
        {_names("c.confrelid", "c.confkey")}
    FROM pg_catalog.pg_constraint c
    WHERE c.contype = 'f' AND c.conparentid = 0
    ORDER BY 1, 2, 3, 4
"""

FUNCTIONS = """
    SELECT p.proname, pg_catalog.array_agg(DISTINCT n.nspname::pg_catalog.text),
        pg_catalog.bool_or(n.nspname NOT IN ('pg_catalog', 'information_schema', 'ask') AND NOT EXISTS (
            SELECT FROM pg_catalog.pg_depend d
            WHERE d.classid = 'pg_catalog.pg_proc'::pg_catalog.regclass AND d.objid = p.oid AND d.deptype = 'e'
        )),
        pg_catalog.bool_or(1 BETWEEN p.pronargs - p.pronargdefaults AND p.pronargs)
    FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
    WHERE n.nspname !~ '^pg_temp_'
    GROUP BY p.proname
"""

KEYWORDS = "SELECT word FROM pg_catalog.pg_get_keywords() WHERE catcode <> 'U'"
