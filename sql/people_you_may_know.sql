-- Suggest two new friends to each member, and name the friend who does the most to connect them.
-- Data: fixtures/karate.sql
SELECT link_train('friendships', '{name: "people"}');

SELECT m.id AS member, s.key AS may_know,
  (SELECT path ->> 1 FROM link_explain('people', m.id, s.key, '{k: 1}')) AS through
FROM members AS m, link_suggest('people', m.id, '{k: 2}') AS s
ORDER BY member, s.rank;
