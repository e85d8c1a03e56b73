//! A sorted map for the one or two records that a holder usually has.

/// Takes only the room that its entries need. A `BTreeMap` takes room for eleven at once, and a
/// sweep keeps several maps for every instance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SmallMap<K, V>(Vec<(K, V)>);

impl<K: Ord, V> SmallMap<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.position(key).ok().map(|index| &self.0[index].1)
    }

    pub fn contains_key(&self, key: &K) -> bool {
        self.position(key).is_ok()
    }

    pub fn insert(&mut self, key: K, value: V) {
        match self.position(&key) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.insert_at(index, key, value),
        }
    }

    pub fn get_or_insert_with(&mut self, key: K, value: impl FnOnce() -> V) -> &mut V {
        let index = self.position(&key).unwrap_or_else(|index| {
            self.insert_at(index, key, value());
            index
        });
        &mut self.0[index].1
    }

    pub fn remove(&mut self, key: &K) {
        if let Ok(index) = self.position(key) {
            self.0.remove(index);
        }
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }

    fn position(&self, key: &K) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| other.cmp(key))
    }

    fn insert_at(&mut self, index: usize, key: K, value: V) {
        self.0.reserve_exact(1);
        self.0.insert(index, (key, value));
    }
}

impl<K, V> Default for SmallMap<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for SmallMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        entries.into_iter().for_each(|(key, value)| map.insert(key, value));
        map
    }
}

impl<K, V> IntoIterator for SmallMap<K, V> {
    type Item = (K, V);
    type IntoIter = std::vec::IntoIter<(K, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_behaves_as_a_btree_map_does_and_keeps_no_spare_room() {
        let entries = [(3, 'a'), (1, 'b'), (3, 'c'), (2, 'd'), (7, 'e')];
        let (mut small, mut tree) = (SmallMap::from_iter(entries), BTreeMap::from(entries));
        assert_eq!(small.0.capacity(), 4);
        for key in [2, 5] {
            small.remove(&key);
            tree.remove(&key);
        }
        for key in [0, 3, 9] {
            assert_eq!(small.get_or_insert_with(key, || 'z'), tree.entry(key).or_insert('z'));
        }
        assert!(small.iter().eq(&tree));
        assert!((0..10).all(|key| small.get(&key) == tree.get(&key)));
    }
}
