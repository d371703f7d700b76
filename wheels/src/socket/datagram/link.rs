//! A datagram socket: the OS's, or a simulated kernel's.

use crate::SocketFactory;
use crate::SocketStep::{Bind, Open};
use crate::socket::error::{During, Fault};
use crate::socket::file::SocketFile;
use crate::socket::simulated::{Mailbox, Network};
use crate::socket::system::Opened;
use lenore_drivers::{Address, SysDatagram};
use lenore_kernel::Interest;
use lenore_kernel::source::{Port, Ready};
use socket2::Type;
use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;

pub(super) struct Link {
    pub(super) address: Address,
    kind: Kind,
}

enum Kind {
    System { _file: Option<SocketFile>, driver: SysDatagram },
    Simulated(Mailbox),
}

impl Link {
    pub(super) fn bind(
        factory: &SocketFactory,
        network: Option<&Rc<Network>>,
        address: Address,
    ) -> Result<Self, Fault> {
        match network {
            Some(network) => {
                network.open_mailbox(Some(address), None).during(Bind).map(Self::simulated)
            }
            None => Self::system(factory.open_bound(&address, Type::DGRAM)?),
        }
    }

    pub(super) fn connect(
        factory: &SocketFactory,
        network: Option<&Rc<Network>>,
        peer: Address,
    ) -> Result<Self, Fault> {
        if let Some(network) = network {
            return network
                .open_mailbox(factory.local()?, Some(peer))
                .during(Bind)
                .map(Self::simulated);
        }
        let opened = factory.open_connecting(&peer, Type::DGRAM)?;
        // The peer can answer only a socket with a name. Binding to none has Linux make one up.
        if cfg!(target_os = "linux") && opened.address()? == Address::Unix("".into()) {
            socket2::SockAddr::unix("").and_then(|none| opened.socket.bind(&none)).during(Bind)?;
        }
        Self::system(opened)
    }

    pub(super) fn system(opened: Opened) -> Result<Self, Fault> {
        let address = opened.address()?;
        let driver = SysDatagram::new(opened.socket);
        Ok(Self { address, kind: Kind::System { _file: opened.file, driver } })
    }

    fn simulated(mailbox: Mailbox) -> Self {
        Self { address: mailbox.inbox.address.clone(), kind: Kind::Simulated(mailbox) }
    }

    pub(super) fn attach(self, port: &Port) -> Result<Self, Fault> {
        match &self.kind {
            Kind::System { driver, .. } => {
                port.register(driver.as_fd(), Interest::Read).during(Open)?
            }
            Kind::Simulated(mailbox) => {
                let port = port.clone();
                mailbox.inbox.set_waker(Rc::new(move || port.wake(Ready::READ)));
            }
        }
        Ok(self)
    }

    /// Always asking for room would wake the wheel after every datagram that it sends.
    pub(super) fn wait_for_room(&self, port: &Port, wanted: bool) {
        if let Kind::System { driver, .. } = &self.kind {
            let interest = if wanted { Interest::ReadWrite } else { Interest::Read };
            // Should this fail, the clock still brings the next try.
            let _ = port.reregister(driver.as_fd(), interest);
        }
    }

    pub(super) fn close(self, port: &Port) {
        if let Kind::System { driver, .. } = &self.kind {
            port.deregister(driver.as_fd());
        }
    }

    pub(super) fn receive(&self, buffer: &mut Vec<u8>) -> io::Result<Address> {
        match &self.kind {
            Kind::System { driver, .. } => driver.receive(buffer),
            Kind::Simulated(mailbox) => mailbox.receive(buffer),
        }
    }

    pub(super) fn send(&self, bytes: &[u8], to: Option<&Address>) -> io::Result<()> {
        match &self.kind {
            Kind::System { driver, .. } => driver.send(bytes, to),
            Kind::Simulated(mailbox) => mailbox.send(bytes, to),
        }
    }
}
