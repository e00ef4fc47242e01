//! What each of many things was at each time.

/// The number of stops that had been passed. At stop `n`, what happened up to time `n` has happened.
pub type Time = u32;

/// Filled in the order of time, then [sealed](Self::sealed), then read.
pub struct History<K, V>(Vec<(K, Time, V)>);

impl<K, V> Default for History<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord + Copy, V> History<K, V> {
    pub fn push(&mut self, key: K, time: Time, value: V) {
        self.0.push((key, time, value));
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.0.as_slice())
    }

    pub fn sealed(mut self) -> Self {
        self.0.sort_by_key(|&(key, ..)| key);
        self
    }

    fn split(&self, key: K, time: Time) -> usize {
        self.0.partition_point(|&(other, at, _)| (other, at) <= (key, time))
    }

    /// The last entry up to `time`.
    pub fn at(&self, key: K, time: Time) -> Option<&V> {
        self.0[..self.split(key, time)].last().filter(|entry| entry.0 == key).map(|entry| &entry.2)
    }

    /// The first entry after `time`.
    pub fn after(&self, key: K, time: Time) -> Option<&V> {
        self.0.get(self.split(key, time)).filter(|entry| entry.0 == key).map(|entry| &entry.2)
    }

    /// The keys from `first` on, in order.
    pub fn keys_from(&self, first: K) -> impl Iterator<Item = K> {
        let key = |position: usize| self.0.get(position).map(|entry| entry.0);
        let start = key(self.0.partition_point(|entry| entry.0 < first));
        std::iter::successors(start, move |&last| key(self.split(last, Time::MAX)))
    }
}
