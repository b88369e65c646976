// node example.js DATA.sql: trains on the karate club, and prints the model's id and a join.
"use strict";

const { readFileSync } = require("node:fs");
const Database = require("better-sqlite3");
const walkvec = require("walkvec");

const db = new Database(":memory:");
walkvec.load(db);
db.exec(readFileSync(process.argv[2], "utf8"));
console.log(db.prepare("SELECT node2vec_train('friendships', ?)").pluck().get(JSON.stringify({ name: "club" })));
const similar = db.prepare("SELECT m.id, m.faction FROM model_nearest('club', ?, '{k: 5}') n JOIN members m ON m.id = n.key");
for (const { id, faction } of similar.all(0)) {
  console.log(`${id}|${faction}`);
}
