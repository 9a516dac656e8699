//! A store that machines share.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use redis::{Client, Cmd, Connection, FromRedisValue, RedisResult, cmd};

use super::{Record, ScopeId, Store, StoreError};

/// Commands take about a millisecond, so a server that is silent this long is assumed to be down.
const IO_TIMEOUT: Duration = Duration::from_millis(1500);

const MAX_IDLE_CONNECTIONS: usize = 16;

/// Sets a field to `ARGV[3]` if it still holds `ARGV[2]`. Empty text stands for no field.
const SWAP_SCRIPT: &str = "
    if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
    if ARGV[3] == '' then redis.call('HDEL', KEYS[1], ARGV[1])
    else redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end
    return 1
";

/// A store in one hash of a Redis or Valkey server. Clones share their connections.
///
/// Records stay until they are [purged](crate::retry::purge). One that cannot be decoded counts
/// as missing. The machines' clocks should agree to within a second.
#[derive(Clone)]
pub struct RedisStore(Arc<Endpoint>);

struct Endpoint {
    client: Client,
    key: String,
    idle: Mutex<Vec<Connection>>,
}

impl RedisStore {
    /// The store in the hash `key` of the server at `url`, such as `redis://:password@host/0`.
    ///
    /// It connects on first use, and again after an error. For `rediss://`, enable one of the TLS
    /// features of the `redis` crate.
    pub fn new(url: &str, key: impl Into<String>) -> Result<Self, StoreError> {
        Ok(Self(Arc::new(Endpoint {
            client: Client::open(url).map_err(StoreError::unavailable)?,
            key: key.into(),
            idle: Mutex::default(),
        })))
    }

    /// The field of `id`, which is empty if there is none.
    fn read_field(&self, id: ScopeId) -> Result<Vec<u8>, StoreError> {
        self.read(cmd("HGET").arg(&self.0.key).arg(&id.0))
    }

    /// Runs a command that is safe to repeat.
    fn read<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        let reply = match self.send(command) {
            // A restart of the server closes every idle connection.
            Err(error) if error.is_connection_dropped() => {
                self.lock_idle_connections().clear();
                self.send(command)
            }
            reply => reply,
        };
        reply.map_err(StoreError::unavailable)
    }

    fn send<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let idle = self.lock_idle_connections().pop();
        let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
        let reply = command.query(&mut connection)?;
        let mut idle = self.lock_idle_connections();
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
        Ok(reply)
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.0.client.get_connection_with_timeout(IO_TIMEOUT)?;
        connection.set_read_timeout(Some(IO_TIMEOUT))?;
        connection.set_write_timeout(Some(IO_TIMEOUT))?;
        Ok(connection)
    }

    fn lock_idle_connections(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for RedisStore {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        Ok(decode(&self.read_field(id)?))
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        // Another release may serialise the same record differently, so the script gets the stored
        // bytes.
        let stored = self.read_field(id)?;
        if decode(&stored).as_ref() != old {
            return Ok(false);
        }
        let new = new.map(serde_json::to_vec).transpose();
        let new = new.map_err(StoreError::unavailable)?.unwrap_or_default();
        let mut swap = cmd("EVAL");
        swap.arg(SWAP_SCRIPT)
            .arg(1)
            .arg(&self.0.key)
            .arg(&id.0)
            .arg(stored)
            .arg(new);
        self.send(&swap).map_err(StoreError::unavailable)
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        let fields: Vec<(Vec<u8>, Vec<u8>)> = self.read(cmd("HGETALL").arg(&self.0.key))?;
        let records = (fields.into_iter())
            .filter_map(|(id, text)| Some((ScopeId(id.try_into().ok()?), decode(&text)?)));
        Ok(records
            .filter(|(_, record)| record.expires <= now)
            .collect())
    }
}

// The client is left out, because its URL may hold a password.
impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("RedisStore").field("key", &self.0.key)).finish_non_exhaustive()
    }
}

fn decode(text: &[u8]) -> Option<Record> {
    serde_json::from_slice(text).ok()
}
