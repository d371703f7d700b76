//! The chat over WebSocket, tuned as `tokio-tuned` is: a task and a channel per client, one shared
//! payload per message, `recv_many`, and one flush for each batch.

use futures_util::{SinkExt, StreamExt};
use std::io;
use std::sync::{Arc, Mutex};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Message, Result, Utf8Bytes};

type Room = Arc<Mutex<Vec<(u64, mpsc::UnboundedSender<Utf8Bytes>)>>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let (_, listener) = peers::start()?;
    println!("web page at http://{}/", listener.local_addr()?);
    let listener = TcpListener::from_std(listener)?;
    let room = Room::default();
    for id in 0.. {
        let (stream, _) = listener.accept().await?;
        let room = room.clone();
        tokio::spawn(async move {
            let result = chat(stream, id, &room).await;
            room.lock().unwrap().retain(|(member, _)| *member != id);
            result
        });
    }
    Ok(())
}

async fn chat(stream: TcpStream, me: u64, room: &Room) -> Result<()> {
    // The default is 128 KiB, which tungstenite fills with zeros before every read.
    let config = WebSocketConfig::default().read_buffer_size(4096);
    let mut socket = tokio_tungstenite::accept_async_with_config(stream, Some(config)).await?;
    let Some(Message::Text(name)) = socket.next().await.transpose()? else { return Ok(()) };
    let (sender, mut inbox) = mpsc::unbounded_channel();
    let _ = sender.send(format!("* welcome {name}").into());
    room.lock().unwrap().push((me, sender));
    let mut batch = Vec::new();
    loop {
        tokio::select! {
            biased;
            message = socket.next() => match message.transpose()? {
                Some(Message::Text(text)) => broadcast(room, me, format!("{name}: {text}").into()),
                Some(_) => {}
                None => return Ok(()),
            },
            _ = inbox.recv_many(&mut batch, 4096) => {
                for text in batch.drain(..) {
                    socket.feed(Message::Text(text)).await?;
                }
                socket.flush().await?;
            }
        }
    }
}

fn broadcast(room: &Room, from: u64, text: Utf8Bytes) {
    for (_, other) in room.lock().unwrap().iter().filter(|(member, _)| *member != from) {
        let _ = other.send(text.clone());
    }
}
