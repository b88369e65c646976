-- Hand the vectors to sqlite-vec, which takes the same BLOBs. Load both extensions first.
-- Data: fixtures/karate.sql
SELECT node2vec_train('friendships', '{name: "club", dim: 32}');

CREATE VIRTUAL TABLE member_index USING vec0(member INTEGER PRIMARY KEY, embedding FLOAT[32] distance_metric=cosine);
INSERT INTO member_index SELECT key, embedding FROM model_vectors('club');

SELECT member, round(distance, 2) AS distance
FROM member_index
WHERE embedding MATCH model_vector('club', 0) AND k = 6;
