-- Group the characters of Les Misérables in two ways: by whom they are with, and by the part that they play.
-- Data: fixtures/les_miserables.sql
SELECT node_train('scenes', '{name: "communities", dim: 16}');
-- Characters have one role when their surroundings have the same shape, even if they never meet.
SELECT role_train('scenes', '{name: "roles"}');

SELECT 'community' AS kind, cluster, count(*) AS size, group_concat(key, ' ') AS characters
FROM model_cluster('communities', '{k: 6}') GROUP BY cluster
UNION ALL
SELECT 'role', cluster, count(*), group_concat(key, ' ')
FROM model_cluster('roles', '{k: 4}') GROUP BY cluster;
