-- Three countries have no continent in the table. Which is the likeliest for each, and why?
-- Data: fixtures/countries.sql
SELECT kg_train('facts', '{name: "world"}');

SELECT f.tail AS country, t.key AS continent,
  (SELECT rule FROM kg_explain('world', f.tail, 'in_continent', t.key, '{k: 1}')) AS reason
FROM facts AS f, kg_tails('world', f.tail, 'in_continent', '{k: 1}') AS t
WHERE f.relation = 'capital_of' AND f.tail NOT IN (SELECT head FROM facts WHERE relation = 'in_continent')
ORDER BY country;
