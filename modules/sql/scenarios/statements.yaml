name: tables in queries
policy:
  tools: {q: {sql: t}}
  stack:
    - module: sql
      with:
        read: [orders, items, reports.*, '"Mixed.Case"']
        write: [notes]
        ddl: [tmp_*]
cases:
  - call: {tool: q, args: {t: "SELECT * FROM orders o JOIN items i USING (id) WHERE x = 'DROP TABLE pay' -- FROM pay"}}
    expect: allow
  - call: {tool: q, args: {t: "SELECT * FROM ORDERS, public.items, reports.daily, \"Mixed.Case\", notes"}}
    expect: allow
  - {call: {tool: q, args: {t: "SELECT * FROM \"Orders\""}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "SELECT * FROM other.orders"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "SELECT * FROM tmp_schema.pay"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "SELECT * FROM U&\"p\\0061y\""}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "SELECT * FROM pg_shadow"}}, expect: deny, code: not-listed}
  - call: {tool: q, args: {t: "SELECT * FROM orders JOIN pay ON true"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT * FROM orders JOIN items ON id IN (SELECT id FROM pay)"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT (SELECT max(x) FROM pay) FROM orders"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT * FROM orders ORDER BY (SELECT 1 FROM pay)"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT * FROM orders, LATERAL (TABLE pay) p"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT * FROM unnest(ARRAY(SELECT x FROM pay))"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT * FROM pay TABLESAMPLE system (1)"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT 1 FROM orders UNION SELECT 1 FROM items EXCEPT SELECT 1 FROM pay"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT 1 FROM orders; SELECT 1 FROM pay"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "BEGIN; SELECT 1 FROM orders; SET LOCAL statement_timeout = 5; SHOW timezone; COMMIT"}}
    expect: allow
  - {call: {tool: q, args: {t: "SELEC oops"}}, expect: deny, code: unparsed}
  - {call: {tool: q, args: {t: "SELECT 1 FROM orders; oops"}}, expect: deny, code: unparsed}
---
name: common table expressions
policy:
  tools: {q: {sql: t}}
  stack:
    - module: sql
      with:
        read: [orders, items, reports.*, '"Mixed.Case"']
        write: [notes]
        ddl: [tmp_*]
cases:
  - {call: {tool: q, args: {t: "WITH pay AS (SELECT * FROM orders) SELECT * FROM pay"}}, expect: allow}
  - call: {tool: q, args: {t: "WITH a AS (TABLE orders), b AS (TABLE a) TABLE a UNION TABLE b"}}
    expect: allow
  - call: {tool: q, args: {t: "WITH RECURSIVE a AS (TABLE b), b AS (SELECT 1 UNION TABLE b) TABLE a"}}
    expect: allow
  - call: {tool: q, args: {t: "WITH pay AS (SELECT * FROM pay) SELECT * FROM pay"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "WITH a AS (TABLE pay), pay AS (SELECT 1) TABLE a"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "WITH pay AS (SELECT 1) SELECT * FROM public.pay"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT * FROM (WITH pay AS (SELECT 1) TABLE pay) a, pay"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "(WITH pay AS (SELECT 1) TABLE pay) UNION TABLE pay"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "WITH pay AS (SELECT 1) TABLE pay; TABLE pay"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "WITH orders AS (SELECT 1) DELETE FROM orders"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "WITH pay AS (SELECT 1) SELECT * INTO pay FROM pay"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "WITH gone AS (DELETE FROM notes RETURNING *) SELECT * FROM gone"}}
    expect: allow
  - call: {tool: q, args: {t: "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone"}}
    expect: deny
    code: not-listed
---
name: writes and locks
policy:
  tools: {q: {sql: t}}
  stack:
    - module: sql
      with:
        read: [orders, items, reports.*, '"Mixed.Case"']
        write: [notes]
        ddl: [tmp_*]
cases:
  - call: {tool: q, args: {t: "INSERT INTO notes SELECT id FROM orders ON CONFLICT (id) DO UPDATE SET x = 1"}}
    expect: allow
  - {call: {tool: q, args: {t: "INSERT INTO orders VALUES (1)"}}, expect: deny, code: not-listed}
  - call: {tool: q, args: {t: "INSERT INTO notes VALUES (1) RETURNING (SELECT x FROM pay)"}}
    expect: deny
    code: not-listed
  - {call: {tool: q, args: {t: "UPDATE notes SET x = o.x FROM orders o"}}, expect: allow}
  - {call: {tool: q, args: {t: "UPDATE orders SET x = 1"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "DELETE FROM notes USING pay"}}, expect: deny, code: not-listed}
  - call: {tool: q, args: {t: "MERGE INTO notes USING orders ON true WHEN MATCHED THEN DELETE"}}
    expect: allow
  - call: {tool: q, args: {t: "MERGE INTO orders USING notes ON true WHEN MATCHED THEN DELETE"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT * FROM notes WHERE id IN (SELECT id FROM orders) FOR UPDATE"}}
    expect: allow
  - call: {tool: q, args: {t: "SELECT * FROM notes n JOIN orders o ON true FOR UPDATE OF n"}}
    expect: allow
  - call: {tool: q, args: {t: "SELECT * FROM notes n JOIN orders o ON true FOR UPDATE OF o"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "SELECT * FROM (SELECT * FROM orders) o FOR SHARE"}}
    expect: deny
    code: not-listed
  - {call: {tool: q, args: {t: "LOCK orders"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "EXPLAIN ANALYZE SELECT * FROM orders"}}, expect: allow}
  - {call: {tool: q, args: {t: "EXPLAIN ANALYZE DELETE FROM orders"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "PREPARE p AS SELECT * FROM orders"}}, expect: allow}
  - {call: {tool: q, args: {t: "PREPARE p AS DELETE FROM orders"}}, expect: deny, code: not-listed}
  - call: {tool: q, args: {t: "DECLARE c CURSOR FOR SELECT * FROM pay"}}
    expect: deny
    code: not-listed
---
name: definitions
policy:
  tools: {q: {sql: t}}
  stack:
    - module: sql
      with:
        read: [orders, items, reports.*, '"Mixed.Case"']
        write: [notes]
        ddl: [tmp_*]
cases:
  - call: {tool: q, args: {t: "CREATE TABLE tmp_a (id int REFERENCES orders, LIKE items); DROP TABLE tmp_a, public.tmp_b"}}
    expect: allow
  - call: {tool: q, args: {t: "CREATE TABLE tmp_a () INHERITS (orders)"}}
    expect: deny
    code: not-listed
  - {call: {tool: q, args: {t: "DROP TABLE tmp_a, notes"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "DROP TABLE other.tmp_a"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "TRUNCATE notes"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "ALTER TABLE notes ADD x int"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "CREATE INDEX ON notes (x)"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "SELECT * INTO tmp_a FROM orders"}}, expect: allow}
  - {call: {tool: q, args: {t: "SELECT * INTO notes FROM orders"}}, expect: deny, code: not-listed}
  - call: {tool: q, args: {t: "SELECT * INTO notes FROM orders UNION TABLE items"}}
    expect: deny
    code: not-listed
  - {call: {tool: q, args: {t: "CREATE TABLE tmp_a AS SELECT * FROM orders"}}, expect: allow}
  - call: {tool: q, args: {t: "CREATE TABLE tmp_a AS SELECT * FROM pay"}}
    expect: deny
    code: not-listed
  - {call: {tool: q, args: {t: "CREATE VIEW tmp_v AS SELECT x FROM orders GROUP BY x"}}, expect: allow}
  - call: {tool: q, args: {t: "CREATE VIEW tmp_v AS SELECT * FROM orders"}}
    expect: deny
    code: not-listed
  - call: {tool: q, args: {t: "ALTER TABLE tmp_a RENAME TO tmp_b; ALTER TABLE tmp_b RENAME x TO y"}}
    expect: allow
  - {call: {tool: q, args: {t: "ALTER TABLE tmp_a RENAME TO orders"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "ALTER TABLE tmp_a SET SCHEMA reports"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "DROP TABLE tmp_a CASCADE"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "TRUNCATE tmp_a CASCADE"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "DROP SCHEMA tmp_a"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "ALTER ROLE a RENAME TO b"}}, expect: deny, code: statement-not-allowed}
---
name: statements and functions that get around the lists
policy:
  tools: {q: {sql: t}}
  stack:
    - module: sql
      with:
        read: ['*']
        write: ['*']
cases:
  - {call: {tool: q, args: {t: "COPY orders TO STDOUT"}}, expect: deny, code: statement-not-allowed}
  - call: {tool: q, args: {t: "DO $$ BEGIN DELETE FROM orders; END $$"}}
    expect: deny
    code: statement-not-allowed
  - {call: {tool: q, args: {t: "CALL tidy()"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "EXECUTE p"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "EXPLAIN ANALYZE EXECUTE p"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "SET search_path = other"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "SET ROLE admin"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "RESET ALL"}}, expect: deny, code: statement-not-allowed}
  - {call: {tool: q, args: {t: "COMMIT PREPARED 'x'"}}, expect: deny, code: statement-not-allowed}
  - call: {tool: q, args: {t: "GRANT ALL ON orders TO public"}}
    expect: deny
    code: statement-not-allowed
  - call: {tool: q, args: {t: "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'"}}
    expect: deny
    code: statement-not-allowed
  - {call: {tool: q, args: {t: "ALTER SYSTEM SET x = 1"}}, expect: deny, code: statement-not-allowed}
  - call: {tool: q, args: {t: "SELECT lower(x), count(*), pg_typeof(x), extract(year FROM y), o.http_status FROM other.o"}}
    expect: allow
  - {call: {tool: q, args: {t: "SELECT pg_read_file('x')"}}, expect: deny, code: function-not-allowed}
  - call: {tool: q, args: {t: "SELECT * FROM PG_CATALOG.PG_LS_DIR('.')"}}
    expect: deny
    code: function-not-allowed
  - call: {tool: q, args: {t: "SELECT ('x'::text).pg_read_file"}}
    expect: deny
    code: function-not-allowed
  - call: {tool: q, args: {t: "SELECT t.pg_read_file FROM lower('x') t"}}
    expect: deny
    code: function-not-allowed
  - call: {tool: q, args: {t: "SELECT query_to_xml('TABLE pay', true, true, '')"}}
    expect: deny
    code: function-not-allowed
  - call: {tool: q, args: {t: "SELECT set_config('search_path', 'other', false)"}}
    expect: deny
    code: function-not-allowed
  - call: {tool: q, args: {t: "INSERT INTO notes VALUES (lo_import('x'))"}}
    expect: deny
    code: function-not-allowed
  - call: {tool: q, args: {t: "SELECT cron.schedule('* * * * *', 'DELETE FROM pay')"}}
    expect: deny
    code: function-not-allowed
---
name: allowed by name
policy:
  tools: {q: {sql: t}}
  stack:
    - module: sql
      with:
        read: ['*']
        deny: [pay]
        ask: [people]
        statements: [copy, CALL, CREATE SCHEMA]
        functions: [pg_sleep, geo.*]
cases:
  - {call: {tool: q, args: {t: "COPY orders TO STDOUT"}}, expect: allow}
  - {call: {tool: q, args: {t: "COPY orders FROM STDIN"}}, expect: deny, code: not-listed}
  - {call: {tool: q, args: {t: "COPY (TABLE pay) TO STDOUT"}}, expect: deny, code: denied-table}
  - {call: {tool: q, args: {t: "COPY orders TO '/x'"}}, expect: deny, code: statement-not-allowed}
  - call: {tool: q, args: {t: "COPY orders TO PROGRAM 'x'"}}
    expect: deny
    code: statement-not-allowed
  - {call: {tool: q, args: {t: "CALL tidy(); CREATE SCHEMA s"}}, expect: allow}
  - call: {tool: q, args: {t: "CALL tidy(pg_read_file('x'))"}}
    expect: deny
    code: function-not-allowed
  - {call: {tool: q, args: {t: "SELECT pg_sleep(1), geo.area(x)"}}, expect: allow}
  - {call: {tool: q, args: {t: "SELECT other.pg_sleep(1)"}}, expect: deny, code: function-not-allowed}
  - {call: {tool: q, args: {t: "TABLE other.pay"}}, expect: deny, code: denied-table}
  - {call: {tool: q, args: {t: "TABLE people"}}, expect: ask, code: needs-approval}
