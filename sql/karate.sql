-- Who is most like the karate club's instructor, and whose side did they take?
-- Data: fixtures/karate.sql
SELECT node2vec_train('friendships', '{name: "club"}');

SELECT m.id, m.faction, round(n.score, 2) AS score
FROM model_nearest('club', 0, '{k: 5}') AS n
JOIN members AS m ON m.id = n.key;
