#!lua flags=allow-oom
-- Drops outbox entries that Kafka has acknowledged. A repeat changes nothing.
--
-- KEYS     the outbox, the ledger
-- ARGV     pairs of an entry's id and how many events it holds

for i = 1, #ARGV, 2 do
  if redis.call('XDEL', KEYS[1], ARGV[i]) == 1 then redis.call('HINCRBY', KEYS[2], 'outbox', '-' .. ARGV[i + 1]) end
end
