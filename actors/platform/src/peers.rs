//! Which user of this machine is at the other end of a connection on loopback.

use std::net::{IpAddr, SocketAddr};

const TABLES: [&str; 2] = ["/proc/self/net/tcp", "/proc/self/net/tcp6"];
/// The kernel gives root as the owner of a socket that has been closed, so no other state counts.
const ESTABLISHED: &str = "01";
/// A table is read in pieces, and a row may be missed while other sockets come and go.
const ATTEMPTS: usize = 3;
const ROOT: u32 = 0;

/// Whether the socket at `peer` belongs to the user who has the socket at `own`, or to root.
pub fn is_own_user(own: SocketAddr, peer: SocketAddr) -> bool {
    for _ in 0..ATTEMPTS {
        let tables: String = TABLES.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect();
        if let Some(own_user) = owner(&tables, own, peer)
            && let Some(peer_user) = owner(&tables, peer, own)
        {
            return peer_user == own_user || peer_user == ROOT;
        }
    }
    false
}

/// The id of the user whose socket is connected from `local` to `remote`.
fn owner(tables: &str, local: SocketAddr, remote: SocketAddr) -> Option<u32> {
    for line in tables.lines() {
        let fields: Vec<&str> = line.split_whitespace().collect();
        if let [_, from, to, ESTABLISHED, _, _, _, user, ..] = fields[..]
            && is_address(from, local)
            && is_address(to, remote)
            && let Ok(user) = user.parse::<u32>()
        {
            return Some(user);
        }
    }
    None
}

fn is_address(field: &str, wanted: SocketAddr) -> bool {
    parse_address(field) == Some((wanted.ip().to_canonical(), wanted.port()))
}

/// The kernel prints an address as 32-bit words in the machine's byte order.
fn parse_address(field: &str) -> Option<(IpAddr, u16)> {
    let (host, port) = field.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..host.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(host.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let ip = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(octets) => IpAddr::from(octets),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(&bytes[..]).ok()?),
    };
    Some((ip.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_connection_of_this_process_is_its_own_user_s_until_it_is_closed() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let own = listener.local_addr().unwrap();
        let client = TcpStream::connect(own).unwrap();
        let (_accepted, peer) = listener.accept().unwrap();
        assert!(is_own_user(own, peer));
        drop(client);
        assert!(!is_own_user(own, peer));
    }

    #[test]
    fn an_owner_is_found_under_either_spelling_of_an_address() {
        let tables = "0: 0100007F:2124 0100007F:C350 01 00000000:00000000 00:00000000 00000000 998 0 1\n\
            1: 0000000000000000FFFF00000100007F:C350 0000000000000000FFFF00000100007F:2124 01 0:0 0:0 0 1000 0 2\n";
        let daemon = "127.0.0.1:8484".parse().unwrap();
        let client = "127.0.0.1:50000".parse().unwrap();
        assert_eq!([owner(tables, daemon, client), owner(tables, client, daemon)], [Some(998), Some(1000)]);
    }
}
