//! Constants, descriptors and reason codes of the MQI.
