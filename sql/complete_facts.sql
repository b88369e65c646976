-- Three countries have no continent in the table. Which is the likeliest for each?
-- Data: fixtures/countries.sql
SELECT transe_train('facts', '{name: "world"}');

CREATE TEMP VIEW continents AS SELECT DISTINCT tail FROM facts WHERE relation = 'in_continent';

SELECT f.tail AS country, t.key AS continent
FROM facts AS f, kg_tails('world', f.tail, 'in_continent', '{k: 1, among: "continents"}') AS t
WHERE f.relation = 'capital_of' AND f.tail NOT IN (SELECT head FROM facts WHERE relation = 'in_continent')
ORDER BY country;
