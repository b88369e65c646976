-- Suggest two new friends to each member, with the chance that a link model gives each pair.
-- Data: fixtures/karate.sql
SELECT node2vec_train('friendships', '{name: "people"}');

CREATE TEMP TABLE suggestions AS
SELECT m.id AS src, n.key AS dst
FROM members AS m, model_nearest('people', m.id, '{k: 2, exclude_known: true}') AS n;

SELECT src AS member, dst AS may_know, round(probability, 2) AS probability
FROM link_predict('people', 'suggestions')
ORDER BY member, probability DESC;
