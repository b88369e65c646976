-- Give new members vectors every night, without moving anyone else's.
-- Data: fixtures/karate.sql
-- The same statement serves on the first night, on later nights and on a retry.
-- A model holds its edges, so `keep` drops those of earlier nights.
SELECT node2vec_train('friendships', '{name: "club", base: "club", freeze: true, keep: 2}');
CREATE TEMP TABLE yesterday AS SELECT id FROM model_list WHERE name = 'club';

INSERT INTO friendships VALUES (34, 32), (34, 33);
SELECT model_is_stale('club', 'friendships');
SELECT node2vec_train('friendships', '{name: "club", base: "club", freeze: true, keep: 2}');

SELECT d.status, count(*) AS members, max(d.distance) AS furthest_move
FROM yesterday AS y, model_drift(y.id, 'club') AS d
GROUP BY d.status;
