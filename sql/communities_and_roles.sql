-- Group the characters of Les Misérables in two ways, with the node2vec paper's two settings.
-- Data: fixtures/les_miserables.sql
-- Walks that move outward (q < 1) see whole communities.
SELECT node2vec_train('scenes', '{name: "communities", weight: false, dim: 16, p: 1, q: 0.5}');
-- Walks that stay close (q > 1), read through a narrow window, see whom a character stands beside.
-- That is as near to roles as node2vec comes: characters who share no neighbours are never alike.
SELECT node2vec_train('scenes', '{name: "roles", weight: false, dim: 16, p: 1, q: 2, window: 2}');

SELECT 'community' AS kind, cluster, count(*) AS size, group_concat(key, ' ') AS characters
FROM model_cluster('communities', '{k: 6}') GROUP BY cluster
UNION ALL
SELECT 'role', cluster, count(*), group_concat(key, ' ')
FROM model_cluster('roles', '{k: 3}') GROUP BY cluster;
