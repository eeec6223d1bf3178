// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.24;

contract Oracle {
    event Set(uint256 price);
    error Closed(uint8 reason);

    struct Order {
        address maker;
        uint32[] sizes;
    }

    uint256 public price;

    function set(uint256 to) external {
        emit Set(price = to);
    }

    function kind(address) external pure returns (string memory) { return "address"; }
    function kind(uint8) external pure returns (string memory) { return "uint8"; }
    function kind(uint256) external pure returns (string memory) { return "uint256"; }
    function echo(Order calldata order) external pure returns (Order memory, int8) { return (order, -1); }

    function fail(uint8 how) external pure returns (uint8) {
        require(how != 0, "not today");
        if (how == 1) revert Closed(7);
        if (how == 2) revert();
        if (how == 3) assembly { invalid() }
        return 1 / (how - 4);
    }

    function sender() external view returns (address, bool) { return (msg.sender, msg.sender == tx.origin); }
    function large() external pure returns (bytes memory) { return new bytes(40_000); }
    function bump() external returns (uint256) { return ++price; }

    function burn(uint256 gas) external view returns (bool) {
        uint256 until = gasleft() - gas;
        while (gasleft() > until) {}
        return true;
    }
}
